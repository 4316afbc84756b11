"""A disposable Kubernetes cluster of two nodes, made of the real programs and namespaces."""
