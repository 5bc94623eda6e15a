"""The policy classes that expert algorithms compete with."""
