"""What can be told of the compose file without a Docker engine."""

from pathlib import Path

import yaml

from coherence.db.server import jars

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "docker" / "compose.yaml").read_text("utf-8"))[
    "services"
]


def test_no_built_service_shares_a_tag_and_neo4j_is_the_managed_version():
    images = {name: service["image"] for name, service in SERVICES.items() if "image" in service}
    assert images == {"neo4j": f"neo4j:{jars.VERSION}-community"}


def test_ports_are_published_on_loopback_only():
    hosts = {port.partition(":")[0] for service in SERVICES.values() for port in service.get("ports", ())}
    assert hosts == {"127.0.0.1"}
