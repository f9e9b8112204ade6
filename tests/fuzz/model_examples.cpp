// The graphs that the fuzzer for models starts from, in the notation of support/graph_text.hpp.
// Sizes that need not agree differ, because a mutation changes equal sizes together.
#include <sstream>

#include "fuzz/model_parts.hpp"
#include "support/graph_text.hpp"

namespace weft::test {
namespace {

/// Each line is one graph for each operator before the bar. A line that is indented goes on with
/// the one before. `$q` is a scale with an unsigned zero point, and `$s` one with a signed.
constexpr const char* example_text = R"(
Relu Sigmoid Tanh HardSwish Mish Softplus Softsign Abs Neg Sign Floor Ceil Round | f32[2,?,5]
Reciprocal Sqrt Exp Log Erf Sin Cos Tan Atan IsNaN Identity Size NonZero | f32[2,3,5]
LeakyRelu Elu Celu | f32[3,5] alpha=0.5
HardSigmoid | f64[3,5] alpha=0.5 beta=0.25
Selu | f16[3,5] alpha=1.5 gamma=2.0
Gelu | f32[3,5] approximate='tanh
IsInf | f32[3,5] detect_negative=0 detect_positive=1
Not | bool[3,5]
Clip | f32[3,5] #f32[]=-1 f32[]
opset | 6 ; Clip f32[3,5] min=-1.0 max=1.0
Add Sub Mul Div Pow PRelu Equal Less LessOrEqual Greater GreaterOrEqual | f32[2,3,5] f32[3,1]
Div Pow Mod | s32[2,3,5] s32[5]
Mod | f32[3,5] #f32[5] fmod=1
Pow | f32[3,5] #f32[]=2
Min Max Sum Mean | f32[2,3,5] f32[3,1] #f32[5]
And Or Xor | bool[3,5] bool[5]
Where | bool[3,1] f32[3,5] #f32[]
Cast | f32[3,5] to=3
CastLike | s64[3,5] #f16[]
Softmax LogSoftmax | f32[2,3,5] axis=1
LpNormalization | f32[2,3,5] axis=1 p=1
LRN | f32[2,12,3,5] size=11 alpha=0.5 beta=0.5 bias=2.0
BatchNormalization | f32[2,3,5] #f32[3] #f32[3] #f32[3] f32[3] epsilon=0.1
BatchNormalization | f32[2,3,5] #f32[3] #f32[3] #f32[3] #f32[3] training_mode=1 > y m v
LayerNormalization | f32[2,3,5] #f32[5] #f32[5] axis=-1 stash_type=1 > y m s
LayerNormalization RMSNormalization | f32[2,3,5] #f32[3,5] axis=1
GroupNormalization | f32[3,4,5] #f32[4] #f32[4] num_groups=2
InstanceNormalization | f32[2,4,3,5] #f32[4] #f32[4]
ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd | f32[2,3,5] #s64[2]=0,2 keepdims=0
ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp | f32[2,3,5] #s64[1]=1
ReduceSum | s32[2,3,5] noop_with_empty_axes=1
GlobalAveragePool GlobalMaxPool | f32[2,4,3,5]
ArgMax ArgMin | f32[2,3,5] axis=1 keepdims=0 select_last_index=1
TopK | f32[3,7] #s64[1]=2 axis=1 largest=0 > v i
CumSum | f32[3,5] s32[] exclusive=1 reverse=1
Shape | f32[2,3,5] start=1 end=-1
ConstantOfShape | #s64[2]=2,3 value=#s32[1]=7
Range | #s64[]=-3 s64[] #s64[]=2
Range | #f32[]=0 #f32[]=5 #f32[]=0.5
Dropout | f32[3,5] #f32[]=0 #bool[]=1 > y m
Reshape | f32[2,3,4] #s64[3]=0,-1,2 allowzero=0
Flatten | f32[2,3,5] axis=2
Squeeze Unsqueeze | f32[2,1,5] s64[1]
Transpose | f32[2,3,5] perm=[2,0,1]
Concat | f32[2,3,5] #f32[2,4,5] f32[2,?,5] axis=1
Split | f32[2,7] #s64[2]=3,4 axis=1 > a b
Split | f32[2,7] axis=1 num_outputs=3 > a b c
Slice | f32[4,7] #s64[2]=1,-1 #s64[2]=3,0 #s64[2]=0,1 #s64[2]=1,-2
opset | 9 ; Slice f32[4,7] starts=[1] ends=[3] axes=[1] > s ; Pad s pads=[1,0,0,2] value=1.5
Pad | f32[3,5] #s64[4]=1,-1,2,3 f32[] mode='constant
Pad | f32[3,5] #s64[2]=7,2 _ #s64[1]=1 mode='reflect > p ; Pad p #s64[4]=1,2 mode='edge
Pad | f32[3,5] #s64[4]=1,6,2,3 mode='wrap
Expand Tile | f32[3,1] #s64[2]=3,4
Trilu | f32[2,3,5] s64[] upper=0
Gather | f32[3,4,5] s64[2,6] axis=1
Gather | f32[3,7,5] #s32[2,2]=0,2,1,3 axis=1
GatherElements | f32[3,5] s32[3,4] axis=1
GatherND | f32[3,4,5] s64[3,2,1] batch_dims=1
ScatterElements | f32[3,5] s64[3,4] f32[3,4] axis=1 reduction='add
ScatterND | f32[3,4,5] s64[6,2] f32[6,5] reduction='max
ScatterND | f32[4,5] #s64[2,1]=1,2 f32[2,5]
OneHot | s64[3,4] #s64[]=5 #f32[2] axis=1
DepthToSpace | f32[1,8,3,5] blocksize=2 mode='CRD
SpaceToDepth | f32[1,3,4,6] blocksize=2
Einsum | f32[2,3,4] f32[2,4,5] equation='bij,bjk->bik
Einsum | f32[2,3,3] #f32[3,5] f32[5] equation='...ii,ij,j
MatMul | f32[2,3,7] #f32[7,5]
MatMul | f32[2,1,3,7] f32[4,7,5]
MatMul | f32[3,100] f32[100,96]
MatMul | s32[7] s32[7,5]
Gemm | f32[7,3] f32[5,7] #f32[5] transA=1 transB=1 alpha=0.5 beta=2.0
Conv | f32[2,4,7,9] #f32[5,4,3,3] #f32[5] pads=[1,1,1,1] strides=[2,1] dilations=[1,2]
Conv | f32[2,8,7,9] f32[5,8,1,1] auto_pad='SAME_LOWER
Conv | f32[2,6,7,9] #f32[6,1,3,3] group=6 auto_pad='SAME_UPPER strides=[1,1] dilations=[1,1]
Conv | f32[1,16,20,22] #f32[24,16,3,3] #f32[24] pads=[1,1,1,1]
Conv | f32[1,96,12,14] f32[32,96,3,3] kernel_shape=[3,3]
Conv | f64[1,4,5,7,9] #f64[6,2,2,3,2] group=2 auto_pad='VALID
ConvTranspose | f32[2,4,5,7] #f32[4,6,3,3] #f32[6] strides=[2,2] pads=[1,0,0,1]
  output_padding=[1,0] dilations=[1,1]
ConvTranspose | f32[1,4,5] f32[4,3,2] group=2 strides=[3] output_shape=[14] dilations=[2]
MaxPool AveragePool | f32[2,4,7,9] kernel_shape=[3,2] strides=[2,2] pads=[1,0,1,1] ceil_mode=1
  dilations=[1,2] count_include_pad=1
MaxPool | f32[2,4,7] kernel_shape=[3] storage_order=1 auto_pad='SAME_UPPER > y i
MaxPool | u8[2,4,5,7,9] kernel_shape=[2,3,2] strides=[1,2,1] pads=[0,1,0,0,1,1]
Resize | f32[1,3,4,5] _ #f32[4]=1,1,2,2 mode='nearest nearest_mode='floor
Resize | f32[1,3,4,5] _ _ #s64[2]=7,3 axes=[2,3] mode='cubic antialias=1 exclude_outside=1
  cubic_coeff_a=-0.5 keep_aspect_ratio_policy='not_larger
  coordinate_transformation_mode='half_pixel_symmetric
Resize | u8[4,5] #f32[4]=-0.2,0.1,0.9,1.3 _ #s64[2]=7,3 mode='linear extrapolation_value=1.0
  coordinate_transformation_mode='tf_crop_and_resize
Resize | f32[4,5] _ #f32[2]=0.6,1.7 mode='linear coordinate_transformation_mode='align_corners
opset | 7 ; Upsample f32[1,3,4,5] scales=[1.0,1.0,2.0,1.5]
NonMaxSuppression | f32[2,9,4] f32[2,3,9] #s64[1]=5 #f32[1]=0.5 f32[1] center_point_box=1
RNN | f32[4,2,3] #f32[1,5,3] #f32[1,5,5] activations=['Elu] activation_alpha=[0.5] clip=2.0
GRU | f32[4,2,3] #f32[1,60,3] #f32[1,60,20] #f32[1,120] s32[2] direction='reverse > y h
GRU | f32[2,4,3] f32[1,15,3] f32[1,15,5] _ _ f32[2,1,5] layout=1 linear_before_reset=1 > _ h
LSTM | f32[4,6,3] #f32[2,20,3] #f32[2,20,5] #f32[2,40] s32[6] f32[2,6,5] f32[2,6,5] #f32[2,15]
  direction='bidirectional hidden_size=5 input_forget=1 > y h c
in | x f32[3,?] ; If bool[] then_branch={ Neg x } else_branch={ Concat x x axis=0 }
in | x f32[3] ; Loop #s64[]=3 bool[] x body={ in i ; in go ; in v ; Concat v x axis=0 > w ;
  out go w x } > last all
QuantizeLinear | f32[3,5] $q
QuantizeLinear | f32[3,7] #f32[3,2] #s16[3,2] axis=1 block_size=4
DequantizeLinear | s8[2,3,5] #f32[3] s8[3] axis=1 output_dtype=10
DynamicQuantizeLinear | f32[3,5] > y s z
QLinearConv | u8[2,4,7,9] $q #s8[5,4,3,3] #f32[5] #s8[5] $q #s32[5] pads=[1,1,1,1]
  strides=[2,1] dilations=[1,2]
QLinearConv | s8[2,6,7,9] $s #s8[6,1,3,3] $s $s group=6 pads=[1,1,1,1] strides=[1,1] dilations=[1,1]
QLinearConv | u8[1,32,16,20] $q #s8[24,32,3,3] #f32[] #s8[]=0 $q pads=[1,1,1,1]
ConvInteger | u8[2,8,7] u8[5,8,1] u8[] #u8[]
QLinearMatMul | u8[2,3,7] $q #s8[7,5] #f32[5] #s8[5] $q
MatMulInteger | u8[3,7] s8[2,7,5] u8[3] s8[]
com.microsoft.QLinearAdd com.microsoft.QLinearMul | u8[2,3,5] $q u8[3,1] $q $q
com.microsoft.QLinearConcat | $q u8[2,3] $q u8[2,5] #f32[] #u8[] axis=1
com.microsoft.QLinearSigmoid com.microsoft.QLinearLeakyRelu | s8[3,5] $s $s alpha=0.5
com.microsoft.QLinearAveragePool | u8[2,4,7,9] $q $q kernel_shape=[3,2] pads=[1,0,1,1]
  strides=[2,1] count_include_pad=1
com.microsoft.QLinearGlobalAveragePool | u8[2,7,9,4] $q $q channels_last=1
com.microsoft.QGemm | u8[3,7] $q #s8[5,7] $s #s32[5] $q transB=1 alpha=0.5
com.microsoft.DynamicQuantizeMatMul | f32[3,7] #s8[7,5] #f32[5] #s8[5] #f32[5]
com.microsoft.MatMulIntegerToFloat | u8[3,7] #s8[7,5] f32[] #f32[5] u8[] _ #f32[5]
Pad | f32[2,4,7,9] #s64[8]=0,0,1,1 > p ; Conv p #f32[5,4,3,3] > c ;
  BatchNormalization c #f32[5] #f32[5] #f32[5] #f32[5] > n ; Add n f32[2,5,7,9] > a ; Relu a
ConvTranspose | f32[2,4,7] #f32[4,5,3] > c ; Mul c #f32[5,1] > m ; Clip m #f32[]=0 #f32[]=6
MatMul | f32[3,7] #f32[7,5] > p ; Mul p #f32[] > m ; Add m #f32[5] > x ; Sigmoid x > s ; Mul x s
in | x f32[3,5] ; Div x #f32[]=1.4142135 > d ; Erf d > e ; Add e #f32[]=1 > a ; Mul x a > m ;
  Mul m #f32[]=0.5
in | x f32[3,5] ; ReduceMean x #s64[1]=-1 > m ; Sub x m > d ; Pow d #f32[]=2 > p ;
  ReduceMean p #s64[1]=-1 > v ; Add v #f32[] > e ; Sqrt e > r ; Div d r > n ; Mul n #f32[5]
DequantizeLinear | u8[2,4,7,9] $q > x ; DequantizeLinear #s8[5,4,3,3] #f32[5] axis=0 > w ;
  Conv x w #f32[5] > c ; Relu c > r ; QuantizeLinear r $q
DequantizeLinear | u8[2,4,7] $q > x ; DequantizeLinear #s8[4,5,3] $s > w ;
  ConvTranspose x w strides=[2] > c ; Tanh c > r ; QuantizeLinear r $q
DequantizeLinear | u8[3,7] $q > x ; DequantizeLinear #s8[5,7] #f32[5] axis=0 > w ;
  Transpose w > t ; MatMul x t > p ; Add p #f32[5] ; Gemm x w #f32[5] transB=1
DequantizeLinear | s8[2,4,7] $s > x ; MaxPool x kernel_shape=[2] > p ; Pad p #s64[6]=0,0,1 > d ;
  Sigmoid d > s ; Mul d s > m ; QuantizeLinear m $q ; QuantizeLinear x $q
DequantizeLinear | u8[2,4,7] $q > x ; DequantizeLinear u8[4,1] $q > y ; Add x y > a ;
  QuantizeLinear a $q ; GlobalAveragePool x > g ; QuantizeLinear g $q
DynamicQuantizeLinear | f32[3,7] > q s z ; MatMulInteger q #s8[7,5] z > p ; Cast p to=1 > f ;
  Mul s #f32[5] > k ; Mul f k > m ; Add m #f32[5]
)";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos;) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace

const std::vector<Graph>& example_graphs() {
  static const std::vector<Graph> graphs = [] {
    std::string text = replaced(example_text, "\n  ", " ");
    text = replaced(replaced(text, "$q", "#f32[]=0.05 #u8[]=120"), "$s", "#f32[]=0.02 #s8[]=-3");
    std::vector<Graph> all;
    std::istringstream lines(text);
    for (std::string heads, rest; std::getline(lines, heads, '|') && std::getline(lines, rest);) {
      std::istringstream words(heads);
      for (std::string head; words >> head;) all.push_back(GraphText::parse(head + rest));
    }
    return all;
  }();
  return graphs;
}

}  // namespace weft::test
