# For a laptop CPU and a few hundred videos: give them with --videos.
_base_ = ['./_base_/size_tiny.py', './_base_/recipe_scratch.py']
_base_.merge(_base_.pop('recipe'))  # MMEngine refuses two bases that both set a key.
