from pathlib import Path

from setuptools import find_packages, setup

setup(
    name='mmvi2clr',
    version='0.1.0',
    description='Vi2CLR self-supervised video and image pretraining for OpenMMLab',
    long_description=Path(__file__).with_name('README.md').read_text(encoding='utf-8'),
    long_description_content_type='text/markdown',
    python_requires='>=3.10',
    packages=[*find_packages(include=['mmvi2clr*']), 'mmvi2clr.configs'],
    package_dir={'mmvi2clr.configs': 'configs'},
    package_data={'mmvi2clr': ['report/assets/*'], 'mmvi2clr.configs': ['**/*.py', '*.yml']},
    install_requires=[
        'av>=17',  # the first whose scaler can be held to one thread
        'decord>=0.6',
        'filelock',
        'huggingface_hub',
        'importlib_metadata',  # mmaction2 and mmpretrain import it
        'jinja2',
        'matplotlib',
        'mmaction2>=1.2,<1.3',
        'mmcv-lite>=2.1,<2.2',
        'mmengine>=0.11.0rc3',  # 0.10 cannot resume on torch 2.6 or later
        'mmpretrain>=1.2,<1.3',
        'numpy',
        'pillow',
        'pyarrow',
        'rich',
        'safetensors',
        'scikit-learn>=1.5',
        'scipy',
        'timm>=1.0',
        'torch>=2.6',
        'torchvision',
        'transformers>=5',
    ],
    extras_require={
        'test': [
            'hypothesis',
            'mypy',
            'onnx',
            'onnxruntime',
            'pandas',
            'playwright',
            'pytest',
            'pytest-xdist',
            'ruff',
            'tensorboard',
        ],
        'onnx': ['onnx', 'onnxruntime'],
        'benchmarks': ['faiss-cpu', 'finch-clust[ann]'],
    },
    entry_points={'console_scripts': ['mmvi2clr = mmvi2clr.cli:main']},
)
