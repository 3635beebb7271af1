from pathlib import Path

from setuptools import find_packages, setup

# mmaction2 asks for decord, which has no wheel for ARM. There it is installed with --no-deps.
HAS_DECORD = "platform_machine == 'x86_64' or platform_machine == 'AMD64'"


def requirements(name: str) -> list[str]:
    lines = (Path(__file__).parent / 'requirements' / f'{name}.txt').read_text().splitlines()
    return [line.partition('#')[0].strip() for line in lines]


setup(
    name='mmvi2clr',
    version='0.2.0',
    description='Vi2CLR self-supervised video and image pretraining for OpenMMLab',
    long_description=Path(__file__).with_name('README.md').read_text(encoding='utf-8'),
    long_description_content_type='text/markdown',
    python_requires='>=3.10',
    packages=[*find_packages(include=['mmvi2clr*']), 'mmvi2clr.configs'],
    package_dir={'mmvi2clr.configs': 'configs'},
    package_data={'mmvi2clr': ['report/assets/*'], 'mmvi2clr.configs': ['**/*.py', '*.yml']},
    install_requires=[
        *requirements('runtime'),
        *(f'{name}; {HAS_DECORD}' for name in ('decord>=0.6', 'mmaction2>=1.2,<1.3')),
    ],
    extras_require={
        'test': requirements('tests'),
        'onnx': ['onnx', 'onnxruntime'],
        'benchmarks': ['faiss-cpu', 'finch-clust[ann]'],
    },
    entry_points={'console_scripts': ['mmvi2clr = mmvi2clr.cli:main']},
)
