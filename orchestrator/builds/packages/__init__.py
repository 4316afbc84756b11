"""A project's npm packages: what it asks for, how they are installed, and where they are kept."""
