hardwire_library(PUBLIC models_chip models_network models_numerics models_tokenizer PRIVATE Eigen3::Eigen)
