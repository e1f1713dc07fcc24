"""The built-in methods: one folder a kind, one module or small package a method."""
