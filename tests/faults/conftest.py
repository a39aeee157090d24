from faults.aftermath import many_facts, start, stories  # noqa: F401
