"""From a signature to the base: the merge queue, pull requests, and what follows a landing."""
