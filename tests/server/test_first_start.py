"""This file comes before the others that use the server, so that its start is the home's first."""

from server.watching import eventually, javas, stores

import coherence
from coherence import server


def test_after_a_killed_first_start_two_commands_share_one_server(home, command):
    server.stop()
    first = command("server.connection()")
    eventually(javas)
    first.kill()
    both = [command("print(server.connection().uri)") for _ in range(2)]
    # This also shows that nothing in the background keeps the commands' pipes open.
    outputs = [each.communicate(timeout=300) for each in both]
    assert outputs == [(f"{server.status().uri}\n", "")] * 2
    assert len(javas()) == len(stores(home)) == 1
    assert coherence.query("RETURN 1 AS one") == [{"one": 1}]
