#!/usr/bin/env bash
# Puts a current spirv-cross into FOLDER/bin on Debian, whose stable release has one that is too old.
# The program comes from the machine's own mirror, with the C library that it needs.
set -euo pipefail

folder=${1:?usage: fetch_spirv_cross.sh FOLDER}
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$')
rm -rf "$folder"
mkdir -p "$folder"/{bin,apt/lists/partial,apt/parts}
cd "$folder/apt"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror unstable main" >sources.list
apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o "Dir::Etc::SourceParts=$PWD/parts"
  -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o Dir::State::Status=/dev/null
  -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
"${apt[@]}" download spirv-cross libc6 libstdc++6 libgcc-s1
for package in *.deb; do dpkg --extract "$package" "$folder"; done
cd "$folder"
rm -r apt

loader=$(echo "$folder"/usr/lib/*/ld-linux*)
cat >bin/spirv-cross <<END
#!/bin/sh
exec "$loader" --library-path "$(dirname "$loader")" "$folder/usr/bin/spirv-cross" "\$@"
END
chmod +x bin/spirv-cross
