name: coherence

x-coherence: &coherence
  # No `image`: services that share one tag would race to build it. Each gets its own, from the same layers.
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args:
      TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}
  init: true
  environment: &environment
    NEO4J_URI: bolt://neo4j:7687
    NEO4J_USERNAME: neo4j
    NEO4J_PASSWORD: ${NEO4J_PASSWORD:?set it to 8 or more characters, without a slash}
    RAY_USAGE_STATS_ENABLED: "0"
    # Only the ray profile needs the token, so Ray, and not compose, refuses to start without one.
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:-}
  volumes:
    - ${COHERENCE_DATA:-../examples}:/data
  # Ray keeps its objects in shared memory, and Docker's default is 64 MB.
  shm_size: 2gb
  depends_on:
    neo4j:
      condition: service_healthy

services:
  neo4j:
    image: neo4j:5.26.30-community
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set it to 8 or more characters, without a slash}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_memory_heap_max__size: 1g
      NEO4J_server_memory_pagecache_size: 1g
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - neo4j-data:/data
    healthcheck:
      # The password goes through the environment, where a list of processes does not show it.
      test:
        - CMD-SHELL
        - NEO4J_USERNAME=neo4j NEO4J_PASSWORD="$${NEO4J_AUTH#*/}" cypher-shell 'RETURN 1'
      interval: 15s
      timeout: 15s
      retries: 5
      start_period: 90s

  coherence:
    <<: *coherence
    profiles: [cli]

  serve:
    <<: *coherence
    profiles: [serve]
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      # As with Ray's, it is the service that refuses to start without one.
      COHERENCE_TOKEN: ${COHERENCE_TOKEN:-}
    ports:
      - 127.0.0.1:8000:8000

  coherence-gpu:
    <<: *coherence
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

  # Ray's traffic is not encrypted, so none of its ports is published.
  ray-head:
    <<: *coherence
    profiles: [ray]
    entrypoint: [ray]
    command: [start, --block, --head, --port=6379, --include-dashboard=false]
    healthcheck:
      test: [CMD, ray, health-check, --address=127.0.0.1:6379]
      interval: 15s
      timeout: 15s
      retries: 5
      start_period: 30s

  ray-worker:
    <<: *coherence
    profiles: [ray]
    entrypoint: [ray]
    command: [start, --block, "--address=ray-head:6379"]
    deploy:
      replicas: ${RAY_WORKERS:-2}
    depends_on:
      ray-head:
        condition: service_healthy

volumes:
  neo4j-data:
