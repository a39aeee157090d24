"""A home's first start, which imports the starter facts."""

import shutil

from db.watching import eventually, javas, stores

import coherence
from coherence.db import connector, server


def test_after_a_killed_first_start_two_commands_share_one_server(home, command):
    server.stop()
    shutil.rmtree(home, ignore_errors=True)
    first_use = f"""
import pathlib
from coherence.scoring import connector, knowledge
connector.STARTER = pathlib.Path({str(connector.STARTER)!r})
with knowledge.opened() as database: print(database.connection.uri)
"""
    first = command(first_use)
    eventually(javas)
    first.kill()
    both = [command(first_use) for _ in range(2)]
    # This also shows that nothing in the background keeps the commands' pipes open.
    outputs = [each.communicate(timeout=300) for each in both]
    assert outputs == [(f"{server.status().uri}\n", "")] * 2
    assert len(javas()) == len(stores(home)) == 1
    assert coherence.kb_list() == [coherence.Source(source="starter", facts=1, aliases=0)]
