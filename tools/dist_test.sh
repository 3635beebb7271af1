#!/usr/bin/env bash
# Tests on several GPUs, or on several CPU processes where there is no GPU.
# On several machines, set NNODES, NODE_RANK, MASTER_ADDR and PORT on each.
set -eu
usage='usage: dist_test.sh CONFIG CHECKPOINT PROCESSES [options of test.py]'
config=${1:?$usage}
checkpoint=${2:?$usage}
processes=${3:?$usage}

exec "${PYTHON:-python}" -m torch.distributed.run \
    --nnodes="${NNODES:-1}" --node-rank="${NODE_RANK:-0}" --nproc-per-node="$processes" \
    --master-addr="${MASTER_ADDR:-127.0.0.1}" --master-port="${PORT:-29500}" \
    -- "$(dirname "$0")/test.py" "$config" "$checkpoint" --launcher pytorch "${@:4}"
