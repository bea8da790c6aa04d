mod outputs;
mod properties;
