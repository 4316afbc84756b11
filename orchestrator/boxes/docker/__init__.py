"""The Docker adapter. No exception of Docker's, and none of its words, leaves this package."""
