"""What a box is, its link, and the runtimes that make boxes."""
