"""What the tests share: a real orchestrator, and the ways in which its users reach it."""
