# The paper's Algorithm 1, with the tiny networks.
_base_ = ['../_base_/size_tiny.py', '../_base_/recipe_paper.py']
_base_.merge(_base_.pop('recipe'))  # MMEngine refuses two bases that both set a key.
