#!/usr/bin/env bash
# Makes dist/Lumbridge.app, signed for this machine or with $SIGNING_IDENTITY. It needs librsvg.
set -euo pipefail
cd "$(dirname "$0")/../.."

built=${CARGO_TARGET_DIR:-target}/dist
contents=dist/Lumbridge.app/Contents
icons=dist/Lumbridge.iconset
cargo build --locked --profile dist --package lumbridge
version=$("$built/lumbridge" --version | cut -d' ' -f2)

rm -rf dist/Lumbridge.app
mkdir -p "$contents"/{MacOS,Resources} "$icons"
cp "$built"/lumbridge{,-runtime,-keeper,-ui} "$contents/MacOS"
sed "s/@VERSION@/$version/" packaging/macos/Info.plist >"$contents/Info.plist"
cp LICENSE-* "$contents/Resources"
python3 packaging/dist/notices.py >"$contents/Resources/THIRD-PARTY-NOTICES.txt"

for size in 16 32 128 256 512; do
  rsvg-convert --width "$size" --output "$icons/icon_${size}x$size.png" packaging/lumbridge.svg
done
iconutil --convert icns --output "$contents/Resources/Lumbridge.icns" "$icons"
rm -r "$icons"
codesign --force --deep --sign "${SIGNING_IDENTITY:--}" dist/Lumbridge.app
