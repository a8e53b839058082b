"""A ticket's spec as numbered rules, with the mockup of its screen."""
