#!/bin/bash
# What the ONNX importer accepts, and the words in which it refuses the rest. Models are written in
# protobuf's text format.
. "$SRCDIR/tests/lib.sh"

# Here subgraphs are text too.
sed 's/optional bytes g = /optional Graph g = /' "$SRCDIR/compiler/frontend/onnx/onnx.proto" >s.proto

# model GRAPH [REST]: writes m.onnx, at opset $opset.
opset=18
model() {
    protoc-c --encode=onnx.Model s.proto >m.onnx \
        <<<"ir_version: 10 graph { $1 } opset_import { version: $opset } ${2:-}"
}

# port NAME TYPE DIM...: a dimension is a number, a name, or ? for neither.
port() {
    local dim dims=
    for dim in "${@:3}"; do
        case $dim in
        \?) dims+='dim {} ' ;;
        [-0-9]*) dims+="dim { dim_value: $dim } " ;;
        *) dims+="dim { dim_param: '$dim' } " ;;
        esac
    done
    echo "{ name: '$1' type { tensor_type { elem_type: $2 shape { $dims } } } }"
}

# node TYPE INPUTS OUTPUTS [REST]: names are separated by commas.
node() {
    echo "node { op_type: '$1' input: [${2:+\"${2//,/\",\"}\"}] output: ['${3//,/\',\'}'] ${4:-} }"
}

floats() { echo "initializer { name: '$1' data_type: 1 dims: 2 float_data: [$2] }"; }
x="input $(port x 1 2)"
y="output { name: 'y' }"

# gives TEXT [OPTION...]: the IR of m.onnx holds TEXT.
gives() {
    "$BMCC" m.onnx -t ir "${@:2}" >ir.txt
    expect_text "$1" ir.txt
}

# refused COUNT TEXT [OPTION...]: m.onnx gets COUNT errors, with TEXT among them.
refused() {
    expect_error 1 "$2" "$BMCC" m.onnx -t ir "${@:3}"
    [[ $(grep -c 'error:' stderr.txt) == "$1" ]] || fail "expected $1 errors in: $(cat stderr.txt)"
}

# Wrong files.
refused 1 'm.onnx: error: cannot read it: No such file'
: >m.onnx
refused 1 'm.onnx: error: the file is empty'
while IFS='|' read -r start what; do
    printf '%b' "$start and so on" >m.onnx
    refused 1 "$what"
    expect_text 'note: ' stderr.txt
done <<'END'
version https://git-lfs.github.com/spec/v1|this is a Git LFS pointer, and not the file itself
\n\n<!DOCTYPE html>|this is a web page
PK\x03\x04|such as a PyTorch checkpoint
\x80\x02\x8a|a Python pickle
\x89HDF\r\n|such as a Keras model
\x1c\x00\x00\x00TFL3|a TensorFlow Lite model
hello|this is not an ONNX model
END
model "$x $y $(node Relu x y)"
mv m.onnx whole.onnx
for size in 2 3 20 $(($(wc -c <whole.onnx) - 4)) $(($(wc -c <whole.onnx) - 1)); do
    head -c "$size" whole.onnx >m.onnx
    refused 1 truncated
done

# Every fault is listed, but none that follows from another, or that no output needs.
model "$x $y $(node Foo x a "name: 'first'") $(node Relu a b) $(node RandomNormalLike b c)
    $(node Relu c d "attribute { name: 'slope' type: 1 }") $(node Reshape d,a e)
    $(node Bar e y "domain: 'com.example'") $(node Unused x z)"
refused 4 "m.onnx: node 'first' (Foo): error: operator Foo is not supported"
expect_text "node 'c' (RandomNormalLike): error: operator RandomNormalLike is not supported: it is random" stderr.txt
expect_text "node 'd' (Relu): error: attribute 'slope' is not supported" stderr.txt
expect_text "operator Bar of the domain 'com.example' is not supported" stderr.txt

# Versions and types.
for opset in 5 27; do
    model "$x $y $(node Relu x a) $(node Relu a y)"
    refused 1 "it uses opset $opset, and bmcc reads opsets 6 to 26"
done
opset=18
model "$x $y $(node quantize_1 x y "domain: 'ai.bmcc'")" "opset_import { domain: 'ai.bmcc' version: 2 }"
refused 1 "in version 2 of bmcc's format, and this bmcc reads version 1"
model "input $(port x 16 2) $y $(node Relu x y)"
refused 1 "input 'x' has element type bfloat16, which is not supported"
model "$x output $(port y 7 2) $(node Relu x y)"
refused 1 "output 'y' is declared as i64, but the model computes f32"
model "input $(port x 10 2) output $(port y 10 2) $(node Relu x y)"
gives 'input x: f16[2]'
expect_text 'to="f16"' ir.txt

# Order, and names.
model "$y $(node Neg a y) $(node Add w,w a) $(floats w 1,2) input $(port w 1 2)"
gives '{-2.0, -4.0}'
gives '{-10.0, -12.0}' --bind w=5,6
refused 1 "--bind gives input 'w' 3 values, but its shape is [2]" --bind w=5,6,7
model "$x $y $(node Add x,y a) $(node Relu a y)"
refused 1 'the graph has a cycle'
model "$x $y $(node Relu x y) $(node Neg x y)"
refused 1 "'y' is defined twice"
model "$x $y $(node Add x,w a) $(node Add a,w y)"
refused 1 "'w' is used, but no input, initializer or node defines it"

# Open dimensions, and inputs that must be constant.
model "input $(port x 1 batch 3 h 'w x') $y $(node Relu x y)"
refused 1 "add --dim h=N --dim 'w x=N' or --input-shape x=1x3xNxN, with a size for each N"
gives 'f32[1,3,4,5]' --dim h=4 --dim 'w x=5'
gives 'f32[2,3,4,5]' --input-shape x=2x3x4x5
refused 1 'which [2,4,4,5] does not fit' --input-shape x=2x4x4x5
refused 1 "--dim names 'g', but the model has no such open dimension" --dim g=1 --input-shape x=2x3x4x5
model "input $(port x 1 -1 '?') $y $(node Relu x y)"
refused 1 'add --input-shape x=1xN,'
model "input $(port x 1 6) input $(port s 7 2) $y $(node Reshape x,s y)"
refused 1 '--bind s=VALUES'
gives 'f32[3,2]' --bind s=3,-1
refused 1 'the value 1.5, which i64 cannot hold' --bind s=1.5,4

# Tensors.
model "$y $(node Neg w y) $(floats w 1)"
refused 1 "tensor 'w' holds 4 bytes, but f32[2] needs 8"
sparse() {
    model "$y $(node Identity w y) sparse_initializer { dims: [2,2]
        values { name: 'w' data_type: 1 dims: 1 float_data: 7 } indices { data_type: 7 $1 } }"
}
sparse 'dims: 1 int64_data: 2'
gives '{0.0, 0.0, 7.0, 0.0}'
sparse 'dims: [1,2] int64_data: [0,1]'
gives '{0.0, 7.0, 0.0, 0.0}'
sparse 'dims: 1 int64_data: 4'
refused 1 "sparse tensor 'w' has an index outside its shape [2,2]"

# External data. The model is in a folder, beside which there is a file that it must not read.
external() {
    local name tensors=
    for name in v w; do
        tensors+="initializer { name: '$name' data_type: 2 dims: 2 data_location: 1
            external_data { key: 'location' value: '$1' } external_data { key: 'offset' value: '$2' } }"
    done
    model "$y $(node Concat v,w y "attribute { name: 'axis' type: 2 }") $tensors"
}
printf ABC >outside.data
mkdir folder
cd folder
cp ../s.proto .
external m.data 1
refused 1 "its weights are in './m.data', which cannot be read: No such file"
printf ABC >m.data
gives '{66, 67, 66, 67}'
ln -s m.data near.data
external near.data 0
gives '{65, 66, 65, 66}'
external m.data 2
refused 1 "'m.data' has 3 bytes, but tensor 'v' ends at byte 4"
ln -s ../outside.data far.data
for location in ../outside.data far.data "$scratch/outside.data"; do
    external "$location" 0
    refused 1 "which leads outside the model's folder"
done

# If. Only the branch that is taken must be supported, and it may read a later node's value.
branches="attribute { name: 'then_branch' type: 5 g { $(node Neg a t) output { name: 't' } } }
    attribute { name: 'else_branch' type: 5 g { $(node Foo a e) output { name: 'e' } } }"
model "input $(port c 9) $y $(node If c y "$branches") $(node Add w,w a) $(floats w 1,2)"
refused 1 'the condition must be constant'
gives '{-2.0, -4.0}' --bind c=1
refused 1 "node 'e' (Foo)" --bind c=0

# Functions: overloads, references to attributes, defaults, and opsets of their own.
call() { node "$1" "$2" "$3" "domain: 'd' ${4:-}"; }
define() { echo "functions { domain: 'd' name: '$1' input: 'p' output: 'q' $2 }"; }
functions="$(define scale "attribute_proto { name: 'by' type: 1 f: 10 } $(node Mul p,k q)
        $(node Constant '' k "attribute { name: 'value_float' type: 1 ref_attr_name: 'by' }")")
    $(define scale "overload: 'outer' attribute: 'n'
        $(call scale p q "attribute { name: 'by' type: 1 ref_attr_name: 'n' }")")
    $(define old "opset_import { version: 11 }
        $(node Unsqueeze p q "attribute { name: 'axes' type: 7 ints: 0 }")")
    $(define ping "$(call pong p q)") $(define pong "$(call ping p q)")"
calling() { model "$y $(floats w 1,2) $(call "$1" w y "${2:-}")" "$functions"; }
calling scale
gives '{10.0, 20.0}'
calling scale "overload: 'outer' attribute { name: 'n' type: 1 f: 3 }"
gives '{3.0, 6.0}'
calling scale "overload: 'outer'"
gives '{10.0, 20.0}'
calling old
gives 'f32[1,2]'
calling scale "overload: 'other'"
refused 1 "the model has no function 'scale' with the overload 'other'"
calling scale "attribute { name: 'n' type: 1 }"
refused 1 "the function has no attribute 'n'"
calling ping
refused 1 "the function 'ping' calls itself"
functions=$(define f0 "$(node Identity p q)")
for i in {1..40}; do
    functions+=$(define "f$i" "$(call "f$((i - 1))" p a) $(call "f$((i - 1))" a q)")
done
calling f30
refused 1 'with its functions expanded, the model is past the limit'
calling f40
refused 1 'nest more than 32 deep'

# Other domains.
model "$x output { name: 'y' type { sequence_type: '' } } $(node ZipMap x y "domain: 'ai.onnx.ml'
    attribute { name: 'classlabels_int64s' type: 7 ints: [0,1] }")"
gives 'output "y" = x'
classes="initializer { name: 'classes' data_type: 8 dims: 3 }"
scores="initializer { name: 's' data_type: 1 dims: 3 float_data: [1,2,7] } $(node ArgMax s i)"
picked="$classes $scores $(node ArrayFeatureExtractor classes,i label "domain: 'ai.onnx.ml'")"
model "output $(port y 8 1 1) $picked $(node Identity label y)"
gives 'i64[1,1] {2}'
model "$y $picked $(node Cast label y "attribute { name: 'to' type: 2 i: 1 }")"
refused 1 "'label' is text, which is supported only as a classifier's labels"
for domain in qonnx.custom_op.general finn.custom_op.general onnx.brevitas; do
    model "$y $(floats w -3,2) $(floats s 5,5) $(node BipolarQuant w,s y "domain: '$domain'")"
    gives '{-5.0, 5.0}'
done
