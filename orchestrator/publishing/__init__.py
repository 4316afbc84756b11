"""The live side: releases, their impact on its data, and targets."""
