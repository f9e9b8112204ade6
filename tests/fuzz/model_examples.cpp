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
com.microsoft.QLinearSigmoid | s8[3,5] $s $s
com.microsoft.QLinearLeakyRelu | s8[3,5] $s $s alpha=0.5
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
Asin Acos Sinh Cosh Asinh Acosh Atanh Expm1 Log1p com.microsoft.Gelu EyeLike | f32[3,5]
ThresholdedRelu Swish com.microsoft.QuickGelu | f32[3,5] alpha=0.5
Shrink | s32[3,5] bias=1.0 lambd=2.0
SwiGLU GeGLU | f32[3,5] f32[3,5]
com.microsoft.BiasGelu com.microsoft.FastGelu | f32[3,5] #f32[5]
BitwiseAnd BitwiseOr BitwiseXor | s16[3,5] s16[5]
BitwiseNot | u8[3,5]
BitShift | s32[3,5] s32[5] direction='RIGHT
CumProd | f32[3,5] #s32[]=1 reverse=1
Hardmax | f32[2,3,5] axis=1
MeanVarianceNormalization | f32[2,3,5,7] axes=[0,2]
SimplifiedLayerNormalization | f32[2,3,5] #f32[5] axis=-1 > y s
com.microsoft.SkipLayerNormalization | f32[2,3,5] f32[3,5] #f32[5] #f32[5] #f32[5] > y m s t
com.microsoft.SkipSimplifiedLayerNormalization | f32[2,3,5] f32[2,3,5] #f32[5] > y _ _ t
ReduceMax | f32[3,5] #s64[1]=1 > m ; Sub v0 m > s ; Exp s > e ; ReduceSum e #s64[1]=1 > t ; Div e t
Scatter | f32[3,5] #s64[3,1]=0,4,2 f32[3,1] axis=1
ScatterND | s32[3,5] #s32[2,1]=1 s32[2,5] reduction='mean
Compress | f32[3,5] bool[4] axis=1
ReverseSequence | f32[3,2,5] #s64[2]=3,1
LpPool | f32[2,4,5,7] kernel_shape=[2,3] strides=[2,1] pads=[1,0,0,1] p=3
GlobalLpPool | f32[2,4,5,7] p=1
MaxUnpool | f32[1,2,3] #s64[1,2,3]=0,3,4,7,9,11 #s64[3]=1,2,7 kernel_shape=[2] strides=[2]
GridSample | f32[2,9,4,5] f32[2,3,7,2] mode='cubic padding_mode='reflection align_corners=1
GridSample | f64[2,3,4,5,6] f32[2,1,7,2,3] mode='linear
AffineGrid | f32[4,2,3] #s64[4]=4,1,5,7
RoiAlign | f32[2,9,6,7] #f32[3,4]=0,1,5,6 #s64[3]=0,1 output_height=2 output_width=5 sampling_ratio=0
Col2Im | f32[1,12,20] #s64[2]=5,7 #s64[2]=2,3 dilations=[1,1] pads=[0,0,0,0] strides=[1,1]
DFT | f32[3,37,2] #s64[]=41 #s64[]=1 inverse=1 onesided=0
DFT | f32[3,12,1] onesided=1
STFT | f32[2,50,1] #s64[]=7 f32[20] #s64[]=20 onesided=1
HannWindow HammingWindow BlackmanWindow | #s64[]=9 periodic=0 output_datatype=11
MelWeightMatrix | #s64[]=5 #s64[]=32 #s64[]=8000 #f32[]=20 #f32[]=3000
RandomNormal RandomUniform | shape=[3,5] dtype=1 seed=2.0
RandomNormalLike RandomUniformLike Bernoulli | f32[3,5]
Multinomial | f32[3,5] sample_size=7
Scan | f32[2] f32[3,2] num_scan_inputs=1 scan_output_directions=[1]
  body={ in s ; in x ; Add s x > n ; out n n } > a b
SplitToSequence | f32[7,3] #s64[]=2 axis=0 > s ; SequenceAt s #s64[]=-1
SequenceConstruct | f32[2,3] f32[2,3] > s ; ConcatFromSequence s axis=1 new_axis=1
Attention | f32[2,6,3,16] f32[2,2,5,16] f32[2,2,5,8] bool[3,12] f32[2,2,7,16] f32[2,2,7,8]
  is_causal=1 softcap=2.0 qk_matmul_output_mode=3 > y k v s
Attention | f32[2,1,32] f32[2,9,16] f32[2,9,16] f32[1,9] _ _ #s64[2]=9,4 q_num_heads=2
  kv_num_heads=1 left_window_size=3 right_window_size=1 scale=0.5
RotaryEmbedding | f32[2,3,5,16] #f32[7,4] #f32[7,4] #s64[2,5] rotary_embedding_dim=8 interleaved=1
com.microsoft.RotaryEmbedding | f32[2,5,48] #s64[1]=1 #f32[7,8] #f32[7,8] num_heads=3
TensorScatter | f32[2,7,5] f32[2,3,5] #s64[2]=1,6 mode='circular axis=1
com.microsoft.GroupQueryAttention | f32[1,3,64] f32[1,3,32] f32[1,3,32] f32[1,2,5,16] f32[1,2,5,16]
  #s32[1]=7 #s32[]=8 #f32[9,8] #f32[9,8] _ f32[1,1,3,8] #f32[4] num_heads=4 kv_num_heads=2
  do_rotary=1 local_window_size=6 > y k v
com.microsoft.MultiHeadAttention | f32[2,3,20] f32[2,7,20] f32[2,7,20] #f32[60] s32[2,12] _
  f32[2,4,5,5] f32[2,4,5,5] num_heads=4 unidirectional=1 > y k v
com.microsoft.MatMulNBits | f32[3,40] #u8[5,2,16] #f32[5,2] #u8[5,1] _ #f32[5] K=40 N=5 bits=4
  block_size=32 accuracy_level=4
com.microsoft.GatherBlockQuantized | #u8[5,16] s64[3] #f32[5,2] #u8[5,1] bits=4 block_size=16
com.microsoft.FusedConv | f32[2,3,5,7] #f32[4,3,1,1] #f32[4] f32[2,4,5,7] activation='Clip
  activation_params=[0.0,6.0]
com.microsoft.FusedGemm | f32[3,5] #f32[7,5] #f32[7] transB=1 activation='Selu activation_alpha=1.0
com.microsoft.FusedMatMul | f32[3,2,5] f32[2,7,5] transBatchA=1 transB=1 alpha=0.5
com.microsoft.QLinearSoftmax | u8[3,5] $q $q axis=1 opset=13
com.microsoft.QLinearWhere | bool[3,5] u8[3,5] $q u8[5] $q $q
com.microsoft.DynamicQuantizeLSTM | f32[2,7,5] #s8[1,5,12] #s8[1,3,12] #f32[1,24] _ _ _ _ #f32[1]
  #s8[1] #f32[1,12] #s8[1,12] hidden_size=3 > y h c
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
