<?xml version="1.0" encoding="UTF-8"?>
<!-- The processors and the sink, on the function library that the stock apps are generated from. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>ferroflow</groupId>
    <artifactId>spring</artifactId>
    <version>0</version>
  </parent>
  <artifactId>functions</artifactId>

  <properties>
    <functions.version>5.1.1</functions.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-web</artifactId>
    </dependency>
    <dependency>
      <groupId>org.springframework.cloud.fn</groupId>
      <artifactId>spring-payload-converter-function</artifactId>
      <version>${functions.version}</version>
    </dependency>
    <dependency>
      <groupId>org.springframework.cloud.fn</groupId>
      <artifactId>spring-splitter-function</artifactId>
      <version>${functions.version}</version>
    </dependency>
    <dependency>
      <groupId>org.springframework.cloud.fn</groupId>
      <artifactId>spring-filter-function</artifactId>
      <version>${functions.version}</version>
    </dependency>
    <dependency>
      <groupId>org.springframework.cloud.fn</groupId>
      <artifactId>spring-spel-function</artifactId>
      <version>${functions.version}</version>
    </dependency>
    <dependency>
      <groupId>org.springframework.cloud.fn</groupId>
      <artifactId>spring-log-consumer</artifactId>
      <version>${functions.version}</version>
    </dependency>
  </dependencies>
</project>
