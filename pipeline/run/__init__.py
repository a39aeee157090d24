"""The stages (read, parse, link, score, store) and how they are spread over processes or Ray."""
