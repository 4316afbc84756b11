"""The parts of one workspace that have no folder of their own."""
