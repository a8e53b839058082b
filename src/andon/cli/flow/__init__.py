"""The commands for a team's own flows, and the drawings and words that they share."""
