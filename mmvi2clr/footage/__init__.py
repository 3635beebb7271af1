"""Is this the same video, a copy of it, or a part of the same recording?"""
