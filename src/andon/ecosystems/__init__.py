"""What andon knows about each language's tools."""
