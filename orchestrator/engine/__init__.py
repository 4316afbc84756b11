"""Opens a sealed bundle as data: serves its assets, and hands the rest to its room."""
