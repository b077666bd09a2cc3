"""From tables to figures, the HTML report and the closing summary."""
