# shellcheck shell=bash
# Pages of any size: scored, run, learnt from and rewritten through their patches.
# shellcheck source=tests/training_lib.sh
source "$SRCDIR/tests/training_lib.sh"
thresholded=$("$python" "$SRCDIR/tests/pages.py")

# Every pixel counts once, whatever the patches, and the figure is the mean over pages.
for size in 16,16 8,24; do
    echo "input x: f32[1,1,$size]; output x" >same.bmn
    run eval same.bmn --data pages
    expect_text "pages: 4" out.txt
    expect_text "F-measure: $thresholded%" out.txt
done
echo "input x: f32[1,1,16,16]; output x * 20.0 + -10.0" >logits.bmn
run eval logits.bmn --data pages
expect_text "taking the output as logits" err.txt
expect_text "F-measure: $thresholded%" out.txt
network double 1,16,16 'upsample(2)'
run eval double.bmn --data doubled
holds 'mean squared error' '== 0'
expect_error 1 "must be the size of its page, 40x40" "$BMCC" eval same.bmn --data misfit
network flat 1,16,16 'fc(10)'
expect_error 1 "those are the targets" "$BMCC" eval flat.bmn --data pages

# Seams do not show, in the numbers or in the picture.
network pooled 3,16,16 'maxpool(5, 5, stride=1, pad="same")'
run run pooled.bmn colour.png -o whole
"$python" "$SRCDIR/tests/pages.py" whole/output_0.npy
run run pooled.bmn colour.png -o 'a picture.png'
echo 'input x: f32[1,3,37,50]; output x' >reader.bmn
run run reader.bmn 'a picture.png' -o read
"$python" "$SRCDIR/tests/pages.py" read/output_0.npy
echo 'input x: f32[1,1,16,16]; output x * 9.0' >bright.bmn
expect_error 1 "a picture from 0 to 1" "$BMCC" run bright.bmn colour.png -o bright.png
expect_error 1 "name a .png file" "$BMCC" run same.bmn colour.png -o out.jpg
expect_error 1 "no grey or colour picture" "$BMCC" run flat.bmn exact.png -o out.png

# A network that sees its neighbours beats the threshold. One whole page, of 4 x 6 patches, validates.
network net 1,16,16 '(conv(8, 3, 3, pad="same") - relu) * 2 - conv(1, 1, 1) - sigmoid'
run train net.bmn --data pages --epochs 30 --batch 8 --learning-rate 0.02 --holdout 0.05 -o net.onnx
expect_text "validating on 24 samples" err.txt
run eval net.onnx --data pages
holds F-measure "> $thresholded + 5"
run net.onnx --bm=conv2 --data pages --epochs 10 --max-drop 10 -t onnx -o bm.onnx
expect_text "F-measure" out.txt
run eval bm.onnx --data pages
holds F-measure "> $thresholded"

# A weak model is rewritten too: only a classifier's score casts doubt on the preprocessing.
run train net.bmn --data pages --epochs 1 -o weak.onnx
run weak.onnx --bm=conv2 --no-tune --data pages -t onnx -o bm.onnx
holds 'F-measure before' '< 90'
