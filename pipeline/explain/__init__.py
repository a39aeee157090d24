"""`explain` and `reorder`: where a text breaks and why, the HTML report, and a better order."""
