"""Is this the same video, a copy of it, or a part of the same recording?

`recordings_of` answers that within one list, and `SeenVideos` between a list and a model's
training videos. Both go by names where there are some, and by frames. No encoder is involved.
"""
