"""The browser box's program: it drives Chromium and answers evals."""
