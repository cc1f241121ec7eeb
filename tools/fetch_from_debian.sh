#!/usr/bin/env bash
# Unpacks current packages into FOLDER on Debian, whose stable release has ones that are too old.
# They come from the machine's own mirror. FOLDER/run starts a program with the libraries among them.
set -euo pipefail

folder=${1:?usage: fetch_from_debian.sh FOLDER PACKAGE...}
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$')
rm -rf "$folder"
mkdir -p "$folder"/apt/{lists/partial,parts,archives/partial}
cd "$folder/apt"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror unstable main" >sources.list
apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o "Dir::Etc::SourceParts=$PWD/parts"
  -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o Dir::State::Status=/dev/null
  -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=1)
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends "${@:2}"
for package in archives/*.deb; do dpkg --extract "$package" "$folder"; done
cd "$folder"
rm -r apt

loader=$(echo "$folder"/usr/lib/*/ld-linux*)
cat >run <<END
#!/bin/sh
exec "$loader" --library-path "$(dirname "$loader")" "\$@"
END
chmod +x run
