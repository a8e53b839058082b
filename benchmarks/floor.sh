# The git and bubblewrap calls that the work needs, and nothing else.
# Usage: sh floor.sh chain NODES | sh floor.sh tickets JOBS ID...
set -e
repo=$PWD agent=$(command -v fake) base=$(git rev-parse main)
export GIT_DIR=$repo/.git

enter() {
    mkdir -p "$repo/../$1/files" "$repo/../$1/call"
    cd "$repo/../$1/files"
    export GIT_WORK_TREE=$PWD GIT_INDEX_FILE=$PWD/../index
}
contained() {
    git read-tree --reset -u "$commit"
    git clean -ffdxq
    bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL --ro-bind /usr /usr --symlink usr/bin /bin \
        --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp --bind . /work \
        --ro-bind "$GIT_DIR" /run/git --bind ../call /run/call --ro-bind "$agent" /run/fake --chdir /work \
        "$@" </dev/null
}
check() { contained sh check.sh; }
call() { contained env ANDON_ROLE="$1" ANDON_STEP="$2" ANDON_TICKET="$2" ANDON_REPORT=/run/call/report /run/fake; }
build() {
    call builder "$1"
    git add --all
    commit=$(git commit-tree -m "$1" -p "$commit" "$(git write-tree)")
    git update-ref "refs/heads/floor/$1" "$commit"
    check
}

chain() {
    enter 0
    for n in $(seq 0 $(($1 - 1))); do build "n$n"; done
}

lane() {
    enter "$1"
    place=0
    for ticket in $ids; do
        if [ $((place % jobs)) = "$1" ]; then commit=$base; build "$ticket"; call reviewer "$ticket"; fi
        place=$((place + 1))
    done
}

tickets() {
    jobs=$1; shift; ids=$*
    enter 0
    [ -e ../base-tried ] || { check; : > ../base-tried; }
    for n in $(seq 0 $((jobs - 1))); do lane "$n" & done
    wait
    for ticket; do
        commit=$(git commit-tree -m "$ticket" -p "$commit" "$(git merge-tree --write-tree "$commit" "floor/$ticket")")
    done
    # One ticket alone lands as the tree that was checked.
    [ $# = 1 ] || check
    unset GIT_WORK_TREE GIT_INDEX_FILE
    git -C "$repo" merge -q --ff-only "$commit"
}

commit=$base
"$@"
