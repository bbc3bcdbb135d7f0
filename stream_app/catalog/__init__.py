"""The images: their ids, vectors, labels and fields, and each process's replica of them."""
