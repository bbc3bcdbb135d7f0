"""Photo folders: their files, their stars, and what has changed in them."""
