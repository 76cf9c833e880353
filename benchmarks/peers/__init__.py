"""The other programs. Each returns its answer under the labels that cutpoints uses."""
