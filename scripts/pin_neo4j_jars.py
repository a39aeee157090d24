"""Write pipeline/db/server/jars.tsv: every jar of one Neo4j version, with its size and SHA-256.

Usage: python scripts/pin_neo4j_jars.py 5.26.30

Needs Maven, whose choice among conflicting versions is the one that Neo4j is built and tested with.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET = Path(__file__).resolve().parent.parent / "pipeline" / "db" / "server" / "jars.tsv"
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>pin</artifactId><version>0</version>
  <dependencies>
    <dependency><groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>{}</version></dependency>
  </dependencies>
</project>
"""
GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"


def resolve(version: str, folder: Path) -> list[str]:
    """Return one line for each jar, in class-path order."""
    maven = shutil.which("mvn") or sys.exit("mvn is not on PATH. Install Maven and run this again.")
    repository, listing = folder / "repository", folder / "classpath.txt"
    (folder / "pom.xml").write_text(POM.format(version))
    options = [f"-Dmaven.repo.local={repository}", f"-Dmdep.outputFile={listing}", "-DincludeScope=runtime"]
    subprocess.run(
        [maven, "--batch-mode", "--quiet", "--strict-checksums", GOAL, *options], cwd=folder, check=True
    )
    lines = []
    for jar in map(Path, listing.read_text().strip().split(os.pathsep)):
        content = jar.read_bytes()
        digest = hashlib.sha256(content).hexdigest()
        lines.append(f"{jar.relative_to(repository).as_posix()}\t{len(content)}\t{digest}\n")
    return lines


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        lines = resolve(sys.argv[1], Path(folder))
    TARGET.write_text("".join(["path\tbytes\tsha256\n", *lines]), newline="\n")
    print(f"Wrote {len(lines)} jars to {TARGET}. Set VERSION in java.py to {sys.argv[1]}.")


if __name__ == "__main__":
    main()
