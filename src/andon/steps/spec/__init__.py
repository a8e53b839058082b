"""Actions for a ticket's sheet, its mockup and its running app."""
