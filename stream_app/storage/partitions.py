"""The numbers of the partitions."""

# Rating partitions count from 0. MODEL has no events, only commits, so that M steps delay no event.
# The partitions of the public topic count down from PUBLIC.
LIBRARY, MODEL, PUBLIC = -1, -2, -3
STAGING = -(2**30)  # It has only commits too, by any worker that takes in an archive.
