#include "consumer.hpp"

weft::Shape planned_output_shape(const weft::Model& model, const weft::Shape& input) {
  return model.prepare({input}).outputs.at(0).shape;
}
