# R(2+1)D-34 and ResNet-50 on Kinetics-400, by the paper's Algorithm 1.
# On a small collection this learns far less than the recommended recipe: see docs/results.md.
_base_ = ['./_base_/size_k400.py', './_base_/recipe_paper.py']
_base_.merge(_base_.pop('recipe'))  # MMEngine refuses two bases that both set a key.
