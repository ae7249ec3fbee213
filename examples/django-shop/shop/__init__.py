"""A small Django shop. Nothing in it knows of Coldbase."""
