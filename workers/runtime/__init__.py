"""What every process needs: supervised threads, logging, its lock on the data folder, and its encoder."""
