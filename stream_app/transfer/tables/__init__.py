"""Tables of ratings, labels and image locations, as people save them."""
