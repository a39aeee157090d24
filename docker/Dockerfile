# Build from the repository's root: docker build -f docker/Dockerfile -t coherence .
FROM python:3.11-slim-bookworm AS build

# Empty for PyPI's torch, which on x86-64 includes CUDA. Set it to PyTorch's CPU index for a smaller image.
ARG TORCH_INDEX_URL=""
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/venv/bin:$PATH
WORKDIR /source
COPY . .
# The versions are those that pyproject.toml allows.
# hadolint ignore=DL3013
RUN python -m venv /opt/venv \
    && if [ -n "$TORCH_INDEX_URL" ]; then pip install --index-url "$TORCH_INDEX_URL" torch; fi \
    && pip install ".[ray]"

FROM python:3.11-slim-bookworm

ENV PATH=/opt/venv/bin:$PATH \
    COHERENCE_HOME=/home/coherence/database \
    COHERENCE_CACHE=/home/coherence/cache \
    HF_HOME=/home/coherence/cache/huggingface
RUN useradd --create-home --uid 1000 --user-group coherence \
    && install -d -o coherence -g coherence /home/coherence/database /home/coherence/cache /data
COPY --from=build /opt/venv /opt/venv
COPY examples /home/coherence/examples

USER 1000:1000
WORKDIR /home/coherence
# Explaining once fetches the models, so that containers need no download.
RUN coherence explain --no-knowledge examples/

WORKDIR /data
ENTRYPOINT ["coherence"]
CMD ["--help"]
