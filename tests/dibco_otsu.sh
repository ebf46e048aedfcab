# shellcheck shell=bash
# Otsu's method on DIBCO 2017, scored by `bmcc eval`, beside the contest's figures for it: an
# F-measure of 77.73, a PSNR of 13.85 and a DRD of 15.5. Some copies lack two of the twenty pages.
# shellcheck source=tests/training_lib.sh
source "$SRCDIR/tests/training_lib.sh"
pages=${DATA:-DATA}/dibco/test
need_path "$pages"

mkdir otsu
for page in "$pages"/*_source.png; do
    "$BUILDDIR/tests/reproduce/otsu" "$page" "otsu/${page##*/}"
    cp "${page%_source.png}_target.png" otsu
done
echo 'input x: f32[1,1,128,128]; output x' >same.bmn
run eval same.bmn --data otsu
cat out.txt
holds F-measure '> 77.73 - 2'
holds F-measure '< 77.73 + 2'
holds 'binary PSNR' '> 13.85 - 0.5'
holds 'binary PSNR' '< 13.85 + 0.5'
