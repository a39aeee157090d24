"""Where a text breaks and why: weak transitions, their evidence, a better order, and the page."""
